"""The workbooks that staff work in: writing them, reading them back, and keeping them."""
