Status open_file() { return {"fine"}; }
