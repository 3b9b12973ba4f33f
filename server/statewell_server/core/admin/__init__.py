"""The rules of AdminService: repair, export and import."""
