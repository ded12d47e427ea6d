"""A table as a spreadsheet saves it: its file, its headings, and the text of its rows."""
