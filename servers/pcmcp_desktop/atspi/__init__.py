"""The Linux backend: AT-SPI for the tree, and X11 for what it cannot do."""
