"""What every part measures with: a platform, its API, and a scripted model and shop."""
