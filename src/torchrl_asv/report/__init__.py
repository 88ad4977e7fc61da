"""Presents results in the terminal, as Markdown, as JSON and as a site. It starts nothing."""
