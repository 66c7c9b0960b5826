"""What every command shares: options, settings files, and the way errors are shown."""
