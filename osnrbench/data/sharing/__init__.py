"""Publishing a dataset for a static host, and downloading one."""
