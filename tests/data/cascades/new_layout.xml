<?xml version="1.0"?>
<opencv_storage>
<cascade type_id="opencv-cascade-classifier">
  <stageType>BOOST</stageType> <featureType>HAAR</featureType>
  <height>10</height> <width>12</width>
  <featureParams><maxCatCount>0</maxCatCount></featureParams>
  <stages>
    <_><stageThreshold>0.25</stageThreshold><weakClassifiers>
      <_><internalNodes>0 -1 0 0.015</internalNodes><leafValues>-0.5 0.75</leafValues></_>
      <_><internalNodes>0 1 1 -0.02 -1 -2 2 0.03</internalNodes>
        <leafValues>0.1 0.2 0.3</leafValues></_>
    </weakClassifiers></_>
  </stages>
  <features>
    <_><rects><_>0 0 12 10 -1.</_><_>0 5 12 5 2.</_></rects></_>
    <_><rects><_>1 1 6 6 -1.</_><_>1 1 3 3 2.</_><_>4 4 3 3 2.</_></rects></_>
    <_><rects><_>5 1 4 4 -1.</_><_>5 1 2 4 2.</_></rects><tilted>1</tilted></_>
  </features>
</cascade>
</opencv_storage>
