site_name: exactree
site_description: Provably optimal decision trees and reducts
theme:
  name: mkdocs
  highlightjs: false # It would be fetched from another site.
# There is no list of pages: the hook makes the menu from the folders.
hooks: [docs/menu.py]
exclude_docs: |
  *.py
  __pycache__/
not_in_nav: "*/index.md"
validation:
  links:
    absolute_links: warn
    anchors: warn
    unrecognized_links: ignore # Links to folders. tests/test_docs.py checks them.
