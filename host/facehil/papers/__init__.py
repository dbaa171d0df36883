"""The papers' own experiments, which the suites in robot/_papers repeat."""
