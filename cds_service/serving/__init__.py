"""What stands beside the assembled app: its server, warm-up, probes and set-up sheet."""
