from shared_fixtures import data_dir, renode, renode_process  # noqa: F401
