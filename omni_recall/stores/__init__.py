"""What is kept: memories, profiles, instructions, sensitive memories, the vault and documents."""
