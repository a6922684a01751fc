<?xml version="1.0" encoding="UTF-8"?>
<!-- The kinds of generated vehicle. What is not set here is SUMO's default for the class. -->
<!-- Grey is the colour of a vehicle in no cluster, which a new one is until its first step has been decided. -->
<routes>
    <vType id="car" vClass="passenger" length="5" maxSpeed="70" color="128,128,128"/>
    <vType id="bus" vClass="bus" length="12" maxSpeed="27.78" color="128,128,128"/>
    <vType id="lorry" vClass="truck" length="12" maxSpeed="25" color="128,128,128"/>
</routes>
