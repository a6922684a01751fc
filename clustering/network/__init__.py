"""What travels over clusters: control messages, data, energy and cellular access."""
