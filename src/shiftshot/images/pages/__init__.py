"""Finding a symbol's ink on a photographed, scanned or cropped page.

All of it works on shades [rows, columns] in [0, 1], with the ink darker than the paper.
"""
