"""Finding model servers, and learning what they support."""
