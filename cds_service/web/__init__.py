"""What every route shares: guards, errors, logs, metrics, and the server."""
