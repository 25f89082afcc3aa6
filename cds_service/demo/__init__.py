"""The demo: a small EHR on loopback. `serve` never mounts it."""
