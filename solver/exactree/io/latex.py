"""Users' text in LaTeX."""

#: For `str.translate`. It needs no package, and suits every font encoding.
ESCAPES = str.maketrans(
    {
        **{char: f"\\{char}" for char in "#$%&_{}"},
        # After the \\ that ends a row, these two would be read as its options.
        **{char: f"{{{char}}}" for char in "[*"},
        **{char: f"${char}$" for char in "<>|"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
    }
)
