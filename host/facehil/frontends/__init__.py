"""Front ends find the faces in a picture."""
