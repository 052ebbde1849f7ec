"""Ask a running `robot-tral serve` what is in a picture: python find_over_http.py LINK PICTURE"""

import json
import sys
from pathlib import Path
from urllib.request import Request, urlopen

link, picture = sys.argv[1:]
address, token = link.split("?token=")
headers = {"Authorization": f"Bearer {token}"}
with urlopen(Request(f"{address}api/find", Path(picture).read_bytes(), headers)) as reply:
    for found in json.load(reply)["objects"]:
        print(found["name"], round(found["confidence"], 2), found["box"])
