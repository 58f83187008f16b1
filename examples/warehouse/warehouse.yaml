# A ROS map_server map. The origin is the image's bottom-left corner, 1 m outside the hall's.
image: warehouse.png
resolution: 0.1
origin: [-1.0, -1.0, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
