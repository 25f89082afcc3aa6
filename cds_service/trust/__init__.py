"""Who may call the service, and the keys that it keeps."""
