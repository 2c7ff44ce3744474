LOCAL int last;
