int not_offered();
