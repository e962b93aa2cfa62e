<?xml version="1.0" encoding="utf-8"?>
<LinearLayout xmlns:android="http://schemas.android.com/apk/res/android" xmlns:tools="http://schemas.android.com/tools">
    <com.google.android.material.textfield.TextInputLayout android:hint="@string/title">
        <com.google.android.material.textfield.TextInputEditText android:id="@+id/title" tools:hint="Sample" />
    </com.google.android.material.textfield.TextInputLayout>
    <CheckBox android:id="@+id/pinned" android:text="@string/pinned" />
    <Spinner android:id="@+id/colour" android:prompt="Colour" android:entries="@array/colours" />
    <ImageButton android:id="@+id/extra" android:contentDescription="@string/from_a_library" />
    <TextView android:text="Only a heading" />
    <include layout="@layout/buttons" />
</LinearLayout>
