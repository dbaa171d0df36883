"""Users' files: pictures, videos, meshes, text patterns and folders of them."""
