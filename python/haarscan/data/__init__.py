"""OpenCV's cascades, as files with OpenCV's names."""

import os

haarcascades = os.path.join(os.path.dirname(__file__), "")
"""Their folder, with a separator at its end. The LBP cascades are there too."""
