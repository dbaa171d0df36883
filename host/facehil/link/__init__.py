"""Messages between host and firmware, and the conversation that carries them."""
