%YAML:1.0
---
cascade: !!opencv-cascade-classifier
   stageType: BOOST
   featureType: LBP
   height: 9
   width: 9
   featureParams: { maxCatCount:256 }
   stages:
      -
         stageThreshold: 0.
         weakClassifiers:
            -
               internalNodes: [ 0, -1, 0, -2, 1, 2, 3, 4, 5, 6, 7 ]
               leafValues: [ -1., 1. ]
   features:
      - { rect: [ 0, 3, 3, 2 ] }
