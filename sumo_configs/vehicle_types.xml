<?xml version="1.0" encoding="UTF-8"?>
<!-- The kinds of generated vehicle. What is not set here is SUMO's default for the class. -->
<routes>
    <vType id="car" vClass="passenger" length="5" maxSpeed="70"/>
    <vType id="bus" vClass="bus" length="12" maxSpeed="27.78"/>
    <vType id="lorry" vClass="truck" length="12" maxSpeed="25"/>
</routes>
