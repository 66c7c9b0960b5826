"""What `graftbert predict` reads and writes."""
