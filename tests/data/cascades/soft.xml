<?xml version="1.0"?>
<opencv_storage><cascade>
  <stageType>BOOST</stageType> <featureType>ICF</featureType>
  <width>16</width> <height>24</height> <shrinkage>4</shrinkage>
  <octaves>
    <_><scale>0</scale> <weaks>2</weaks>
      <trees>
        <_><treeThreshold>-1</treeThreshold>
          <internalNodes>1 2 0 40 0 -1 1 900 -2 -3 0 300</internalNodes>
          <leafValues>-0.5 0.25 0.5 1</leafValues></_>
        <_><treeThreshold>0</treeThreshold>
          <internalNodes>1 2 1 500 0 -1 0 20 -2 -3 1 700</internalNodes>
          <leafValues>1 -1 0.5 -0.25</leafValues></_>
      </trees>
      <features>
        <_><channel>6</channel><rect>0 0 4 6</rect></_>
        <_><channel>7</channel><rect>1 2 2 3</rect></_>
      </features></_>
  </octaves>
</cascade></opencv_storage>
