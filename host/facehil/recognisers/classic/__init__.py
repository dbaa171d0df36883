"""`lbph`, `lbp`, `cbir`, `eigen` and `fisher`, and their parts, which `cascade` also uses."""
