int lacking();
