"""An MkDocs hook that makes the menu from the folders, so that adding a page edits no list."""

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

SECTIONS = ("tutorials", "guides", "reference", "algorithms")


def _title(page: File) -> str:
    return page.content_string.partition("\n")[0].removeprefix("# ")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = sorted(files.documentation_pages(), key=lambda page: _title(page).casefold())
    config.nav = [{"Home": "index.md"}]
    for section in SECTIONS:
        inside = [page for page in pages if page.src_uri.startswith(f"{section}/")]
        config.nav.append({section.title(): [page.src_uri for page in inside]})
        # A code host lists a folder's files. This page does the same on the site.
        links = "".join(f"- [{_title(page)}]({page.name}.md)\n" for page in inside)
        contents = f"# {section.title()}\n\n{links}"
        files.append(File.generated(config, f"{section}/index.md", content=contents))
    config.nav += [p.src_uri for p in pages if "/" not in p.src_uri and p.name != "index"]
    return files
