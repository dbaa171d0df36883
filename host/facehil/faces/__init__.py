"""Users' files: pictures, videos, text patterns and folders of them."""
