<?xml version="1.0"?>
<opencv_storage><cascade>
  <stageType>BOOST</stageType> <featureType>LBP</featureType>
  <height>9</height> <width>9</width>
  <featureParams><maxCatCount>256</maxCatCount></featureParams>
  <stages><_><stageThreshold>0</stageThreshold><weakClassifiers>
    <_><internalNodes>0 -1 0 -2 1 2 3 4 5 6 7</internalNodes><leafValues>-1 1</leafValues></_>
  </weakClassifiers></_></stages>
  <features><_><rect>0 3 3 2</rect></_></features>
</cascade></opencv_storage>
