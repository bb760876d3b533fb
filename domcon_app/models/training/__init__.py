"""The models that domcon trains itself."""
