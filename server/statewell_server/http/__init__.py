"""The HTTP way in: metrics, health, and the state protocol of Airdrop."""
