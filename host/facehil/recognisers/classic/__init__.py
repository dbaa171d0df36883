"""The parts that `lbph`, `lbp`, `cbir`, `eigen`, `fisher` and `cascade` are made of."""
