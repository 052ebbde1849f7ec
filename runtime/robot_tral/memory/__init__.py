"""The stored answers with their pictures, and a cache of the embeddings derived from them."""
