<resources><string name="title">Titel</string></resources>
