"""Election, joining, maintenance and the other pieces that engines share."""
