"""What the measurements run on: loopback services, and a process for each contestant."""
