from shared_fixtures import data_dir, edited_firmware, emulator, renode, renode_process  # noqa: F401
