"""What every stage shares: formats, transforms, random streams and the kernel decorator."""
