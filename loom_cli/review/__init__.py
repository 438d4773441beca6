"""What a person looks at: corrections, `status` and `review`."""
