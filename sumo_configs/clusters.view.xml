<?xml version="1.0" encoding="UTF-8"?>
<!-- Pale roads and vehicles of constant size, so that the clusters' colours carry the picture at any zoom. -->
<viewsettings>
    <scheme name="clusters">
        <opengl antialiase="1" dither="0"/>
        <background backgroundColor="white" showGrid="0"/>
        <edges laneEdgeMode="0" showSublanes="0" laneShowBorders="0" showLinkDecals="0" showLinkRules="0" showRails="0" showBikeMarkings="0" hideConnectors="1">
            <colorScheme name="uniform">
                <entry color="200,200,200" name="road"/>
                <entry color="236,236,236" name="Sidewalk"/>
                <entry color="236,236,236" name="bike lane"/>
                <entry color="236,236,236" name="green verge"/>
                <entry color="214,230,245" name="waterway"/>
                <entry color="228,228,228" name="railway"/>
                <entry color="200,200,200" name="rails on road"/>
                <entry color="228,228,228" name="no passenger"/>
            </colorScheme>
        </edges>
        <vehicles vehicleMode="0" vehicleQuality="4" vehicle_minSize="0" vehicle_constantSize="1" vehicle_exaggeration="0.85" showBlinker="0"/>
        <junctions junctionMode="0" drawCrossingsAndWalkingareas="0">
            <colorScheme name="uniform">
                <entry color="200,200,200"/>
            </colorScheme>
        </junctions>
    </scheme>
</viewsettings>
