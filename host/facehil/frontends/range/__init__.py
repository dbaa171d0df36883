"""Faces in meshes and depth images, after Moridani et al. (2020).

Everything here is in a right-handed frame with x to the viewer's right, y up and z towards the viewer.
"""
