"""Starting a project, and checking that a machine can run one."""
