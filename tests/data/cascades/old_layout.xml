<?xml version="1.0"?>
<opencv_storage>
<sample type_id="opencv-haar-classifier">
  <size>12 10</size>
  <stages><_>
    <trees>
      <_><_>
        <feature><rects><_>0 0 12 10 -1.</_><_>0 5 12 5 2.</_></rects><tilted>0</tilted></feature>
        <threshold>1.5e-002</threshold><left_val>-0.5</left_val><right_val>0.75</right_val></_></_>
      <_><_>
        <feature><rects><_>1 1 6 6 -1.</_><_>1 1 3 3 2.</_><_>4 4 3 3 2.</_></rects></feature>
        <threshold>-0.02</threshold><left_val>0.1</left_val><right_node>1</right_node></_><_>
        <feature><rects><_>5 1 4 4 -1.</_><_>5 1 2 4 2.</_></rects><tilted>1</tilted></feature>
        <threshold>0.03</threshold><left_val>0.2</left_val><right_val>0.3</right_val></_></_>
    </trees>
    <stage_threshold>0.25</stage_threshold><parent>-1</parent><next>-1</next>
  </_></stages>
</sample>
</opencv_storage>
